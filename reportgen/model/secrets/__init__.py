"""Masking of values that may be secrets.

It errs on the side of masking: a report gets mailed and archived, and the input stays at hand.
`runs.py` masks a run's tables; nothing else here needs more than the standard library.
"""

from reportgen.model.secrets.environment import is_harmless_variable
from reportgen.model.secrets.masker import MASK, LogMasker, Masker, mask_text
from reportgen.model.secrets.names import is_secret_name

__all__ = [
    "MASK",
    "LogMasker",
    "Masker",
    "is_harmless_variable",
    "is_secret_name",
    "mask_text",
]
