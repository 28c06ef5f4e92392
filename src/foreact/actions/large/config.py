"""What the large encoder's export and its users agree on."""

from foreact.core.settings import Settings

PHRASES, TOKENIZER = "phrase_encoder.onnx", "tokenizer.json"
# Other things that people do. A named action must describe a crop better than these do.
BACKGROUND_ACTIONS = (
    *("standing still", "walking", "running", "sitting", "lying down", "waiting", "kneeling"),
    *("walking down the street", "in a crowd", "far away", "in a room", "posing for a photo"),
    *("talking", "listening", "looking at the camera", "looking around", "smiling", "shouting"),
    *("eating", "drinking", "cooking", "cleaning", "washing", "getting dressed", "sleeping"),
    *("reading", "writing", "using a phone", "using a computer", "working with tools"),
    *("carrying something", "holding something", "pushing something", "opening a door"),
    *("bending over", "reaching", "pointing", "hugging", "fighting", "doing their hair"),
    *("driving", "riding a bike", "swimming", "climbing", "jumping", "dancing", "exercising"),
    *("playing a ball game", "playing an instrument", "holding a weapon", "with an animal"),
)


class EncoderFacts(Settings):
    crop_side: int
    max_tokens: int
