"""The sampler. It knows no model by name, and accepts every move by the model's own density."""

from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import Proposal
from ppl_lang.inference.own_moves import Move, with_moves
from ppl_lang.inference.target import Point, Target

__all__ = ["Guide", "Move", "Point", "Proposal", "Target", "with_moves"]
