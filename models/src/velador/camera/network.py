"""A packaged TFLite network with one input, run on one thread."""

from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

from numpy.typing import NDArray

# 32-bit ARM has the same runtime under its former name.
RUNTIME = "ai_edge_litert" if find_spec("ai_edge_litert") else "tflite_runtime"


def packaged(name: str) -> str:
    return str(files("velador") / "weights" / name)


class Network:
    def __init__(self, path: str) -> None:
        self._interpreter = import_module(f"{RUNTIME}.interpreter").Interpreter(path, num_threads=1)
        self._interpreter.allocate_tensors()
        [self.input] = self._interpreter.get_input_details()
        self.outputs = self._interpreter.get_output_details()

    def __call__(self, image: NDArray[Any]) -> list[NDArray[Any]]:
        self._interpreter.set_tensor(self.input["index"], image.reshape(self.input["shape"]))
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output["index"])[0] for output in self.outputs]
