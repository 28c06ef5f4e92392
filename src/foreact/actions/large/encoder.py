"""The large encoder, from the cache: crops and phrases become vectors that can be compared."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from foreact.actions.config import ENCODER, Budget, Emphasis, RecogniserConfig
from foreact.actions.large.config import BACKGROUND_ACTIONS, PHRASES, TOKENIZER, EncoderFacts
from foreact.core.arrays import Floats
from foreact.core.cache import Arrays, cached_arrays, digest
from foreact.core.errors import SettingError, require_extra
from foreact.core.graph import Graph
from foreact.core.model_folder import Part, PartRecord
from foreact.core.progress import Progress
from foreact.learning.hub import FILES, converted_model

XCLIP = "microsoft/xclip-base-patch32"
WITH_XCLIP = RecogniserConfig(
    encoder=XCLIP,
    crop_side=224,
    look_every_s=0.26,
    budget=Budget(looks_a_frame=0.5),
    emphasis=Emphasis(look=2.6),
)
# A head scales all numbers alike, so repeating a name's similarity is what gives it weight.
NAME_REPEATS = 16


class LargeEncoder:
    def __init__(self, hub_id: str, progress: Progress) -> None:
        def convert(source: Path, folder: Path) -> PartRecord:
            from foreact.actions.large import network

            return network.convert(hub_id, source, folder)

        self._model = converted_model(hub_id, "recogniser", convert, progress, (*FILES, TOKENIZER))
        self.facts = Part(self._model, self._model.manifest.parts["recogniser"]).facts(EncoderFacts)

    def crops(self, device: str | None) -> Graph:
        return self._model.graph(Path(ENCODER).stem, device)

    def phrases(self, actor: str, actions: Sequence[str]) -> Floats:
        """(A, D) unit vectors of "a person waving" and so on."""
        phrases = [f"a {actor} {spoken(action)}" for action in actions]
        key = digest(self._model.manifest.files, phrases)
        return cached_arrays("phrases", key, lambda: self._encode(phrases))["vectors"]

    def graph_for_training(self, actor: str, actions: Sequence[str]) -> bytes:
        """The crop encoder, which also says how much more a crop is like each action's name, and
        each everyday action's, than like the others. That tells a head with few clips which
        directions are about what someone does, and not about who or where they are.
        """
        import onnx

        names = np.vstack([self.phrases(actor, actions), self.phrases(actor, BACKGROUND_ACTIONS)])
        similarity = (names - names.mean(0)).repeat(NAME_REPEATS, 0)
        matrix = np.vstack([np.eye(names.shape[1]), similarity]).T.astype(np.float32)
        model = onnx.load_from_string(self._model.read(ENCODER))
        graph, helper = model.graph, onnx.helper
        graph.initializer.append(onnx.numpy_helper.from_array(matrix, "names"))
        graph.node.append(helper.make_node("MatMul", [graph.output.pop().name, "names"], ["look"]))
        graph.output.append(helper.make_tensor_value_info("look", onnx.TensorProto.FLOAT, None))
        return bytes(model.SerializeToString())

    def _encode(self, phrases: Sequence[str]) -> Arrays:
        require_extra("train", "Reading actions' names", "tokenizers")
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self._model.folder / TOKENIZER))
        tokenizer.no_truncation()
        numbers = [np.array(tokenizer.encode(phrase).ids, np.int64) for phrase in phrases]
        for phrase, own in zip(phrases, numbers, strict=True):
            if len(own) > self.facts.max_tokens:
                raise SettingError(f"{phrase[:40]!r}... is too long to read. Use fewer words.")
        graph = Graph(self._model.read(PHRASES), "cpu")  # not kept: it is large, and needed once
        return {"vectors": np.array([graph(own)[0] for own in numbers])}


def spoken(name: str) -> str:
    """ "CliffDiving" and "cliff_diving" as "cliff diving"."""
    return " ".join(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).casefold().split())
