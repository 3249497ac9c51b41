"""The shipped model that users select in order to avoid non-commercial training data."""

import os

from crfrepair.cleaning.pipeline import MODEL_VARIABLE

OPEN_MODEL = "en-open"


def is_open_model_selected(model: object) -> bool:
    """Return whether `model` or CRFREPAIR_MODEL is `OPEN_MODEL`. `model="en"` overrides the variable."""
    return model != "en" and OPEN_MODEL in (model, os.environ.get(MODEL_VARIABLE))
