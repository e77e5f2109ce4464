"""Frames in, sightings out: detect rarely, check the mesh once a second, and track in between."""

from itertools import count

import numpy as np

from velador.camera.expression import crop_face
from velador.camera.faces import (
    MANY_FACES,
    NO_FACE,
    TOO_DARK,
    TOO_SMALL,
    TURNS,
    Face,
    FaceFinder,
    overlaps,
    tiles,
    whole_view,
)
from velador.camera.geometry import Image, Pose
from velador.camera.regions import SKIN_OUTLINES, Regions
from velador.camera.sighting import Sighting
from velador.camera.tracker import Tracker

MESH_EVERY_S = 1.0
SEARCH_EVERY_S, OTHERS_EVERY_S = 1.0, 1.5  # with no face, and for a second one
RETRY_EVERY_S = 0.1
REMEMBER_S = 2.5  # how long a track lasts with no mesh to confirm that it is a face
MOST_SLIP = 0.06  # of the face's size, between the tracker and the mesh
MOST_TRAVEL = 0.15  # past this the face would reach into its own surroundings
FRESH_LIKENESS = 0.95
LEAST_FACE_PX = 32
LEAST_SKIN_LEVEL = 15
SKIN = len(SKIN_OUTLINES)


class Track:
    """One face, from when it is found until it is lost."""

    def __init__(self, t_s: float, frame: Image, face: Face) -> None:
        self.seen_s = self.meshed_s = self.confirmed_s = t_s
        self.tracker, self.regions = Tracker(frame, face.pose), Regions(frame, face)
        self.position = 0j
        self.gain = np.ones_like(self.regions.colours(frame, face.pose))

    def is_stale(self, face: Face) -> bool:
        pose = self.tracker.pose
        has_moved = pose.distance(face.pose) > MOST_SLIP or pose.distance(self.regions.laid_at) > MOST_TRAVEL
        return has_moved or self.tracker.likeness < FRESH_LIKENESS

    def lay_out_again(self, frame: Image, face: Face, pose: Pose) -> None:
        """New regions would put a step in the traces, so they are scaled to carry on from the old ones."""
        before = self.gain * self.regions.colours(frame, pose)
        self.tracker, self.regions = Tracker(frame, face.pose), Regions(frame, face)
        after = self.regions.colours(frame, face.pose)
        gain = before / np.maximum(after, 1e-6)
        self.gain = np.where((np.abs(gain - 1) < 0.3).all(1, keepdims=True), gain, 1)


class FaceFollower:
    def __init__(self, crops: bool = True) -> None:
        self._crops = crops
        self._finder = FaceFinder()
        self._track: Track | None = None
        self._other: Pose | None = None  # a second person's face
        self._searched_s = -np.inf
        self._searches = count()
        self._dark = False
        self._shape: tuple[int, ...] = ()

    def observe(self, t_s: float, frame: Image) -> Sighting:
        """`frame` is B, G, R, and is not kept."""
        if frame.shape != self._shape or t_s < self._searched_s:
            self._shape, self._track, self._other, self._searched_s = frame.shape, None, None, -np.inf
        face = self._follow(self._track, t_s, frame) if self._track else None
        own = self._track.tracker.pose if self._track and self._track.seen_s == t_s else None
        if t_s - self._searched_s >= (OTHERS_EVERY_S if own else SEARCH_EVERY_S):
            self._searched_s = t_s
            if own:
                self._look_for_another(frame, own)
            else:
                face = self._search(t_s, frame)
        if not self._track or self._track.seen_s != t_s:
            return Sighting(t_s, TOO_DARK if self._dark else NO_FACE)
        return self._measure(self._track, t_s, frame, face)

    def _follow(self, track: Track, t_s: float, frame: Image) -> Face | None:
        """Bring the track up to this frame. Returns the mesh, on the frames where one is fitted."""
        before, just_seen = track.tracker.pose, track.seen_s >= track.meshed_s
        followed, face = track.tracker.follow(frame), None
        pose = track.tracker.pose
        if t_s - track.meshed_s >= (MESH_EVERY_S if followed else 0 if just_seen else RETRY_EVERY_S):
            track.meshed_s = t_s
            face = self._finder.mesh(frame, pose) if followed else self._finder.settle(frame, pose)
        if face and not followed:
            pose = face.pose
        if face and (not followed or track.is_stale(face)):
            track.lay_out_again(frame, face, pose)
        if face:
            track.confirmed_s = t_s
        if (followed and t_s - track.confirmed_s <= REMEMBER_S) or face:
            track.seen_s = t_s
            track.position += (pose.centre - before.centre) / pose.size_px
        elif t_s - track.confirmed_s > REMEMBER_S:
            self._track = None
        return face

    def _search(self, t_s: float, frame: Image) -> Face | None:
        faces = self._finder.find(frame, [whole_view(frame)])
        if not faces and (parts := tiles(frame)):
            faces = self._finder.find(frame, [parts[next(self._searches) % len(parts)]])
        self._dark = not faces and frame[::8, ::8].mean() < LEAST_SKIN_LEVEL
        if not faces:
            return None
        self._track = Track(t_s, frame, faces[0])
        self._other = faces[1].pose if len(faces) > 1 else None
        return faces[0]

    def _look_for_another(self, frame: Image, own: Pose) -> None:
        """One quarter-turn each time, since each costs as much as tracking ten frames."""
        other = self._finder.settle(frame, self._other) if self._other else None
        if not other or overlaps(other.pose, [own]):
            views = [whole_view(frame).scaled(turn) for turn in TURNS]
            views = views if self._other else [views[next(self._searches) % len(views)]]
            other = self._finder.find_other(frame, views, own)
        self._other = other.pose if other else None

    def _measure(self, track: Track, t_s: float, frame: Image, face: Face | None) -> Sighting:
        pose = track.tracker.pose
        if self._other:
            return Sighting(t_s, MANY_FACES)
        if pose.size_px < LEAST_FACE_PX:
            return Sighting(t_s, TOO_SMALL)
        colours = track.regions.colours(frame, pose)
        if colours[:SKIN].mean() < LEAST_SKIN_LEVEL:
            return Sighting(t_s, TOO_DARK)
        colours *= track.gain
        crop = crop_face(frame, face) if face and self._crops else None
        return Sighting(t_s, None, colours[:SKIN], colours[SKIN], colours[SKIN + 1 :], track.position, crop)
