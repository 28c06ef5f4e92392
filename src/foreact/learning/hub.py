"""Pretrained networks from the model hub."""

import logging
from typing import Any

import timm

from foreact.core.errors import ModelError, suggest


def timm_model(name: str, *, pretrained: bool, **options: Any) -> Any:
    if not timm.is_model(name):
        raise ModelError(f"timm has no model {name!r}. {suggest(name, timm.list_models())}")
    logging.getLogger("timm").setLevel(logging.ERROR)  # it lists the unused classifier's weights
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise ModelError(
            f"Cannot load {name} ({str(error).splitlines()[0][:120]}). Connect to huggingface.co "
            f"once, or copy timm/{name} into this machine's Hugging Face cache."
        ) from None
