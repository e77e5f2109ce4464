"""What a serial protocol must offer. One object serves one opening of a port."""

from serial import Serial

from velador.signals import Floats


class Protocol:
    channels: tuple[str, ...] = ()
    unit = ""
    rate_hz: float | None = None  # nominal, where the protocol fixes it
    needs_start = False
    has_counter = False
    simulated = False

    def start(self, port: Serial) -> None:
        """Makes the board stream, or raises InputError."""

    def decode(self, data: bytes) -> Floats:
        """The samples that these bytes complete, a row each, with NaN for those that were lost or spoiled."""
        raise NotImplementedError

    def stop(self, port: Serial) -> None:
        """Leaves the board idle."""
