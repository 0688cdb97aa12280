"""Rules for the batch sizes N_g and N_h of `minimize` at step t, in place of its automatic one."""

from dataclasses import asdict, dataclass
from typing import TypeAlias

__all__ = ["Adaptive", "Aggregated", "Fixed", "Polynomial"]


@dataclass(frozen=True)
class Fixed:
    """The same size on every step. The iterates then stall at a noise floor."""

    size: int


@dataclass(frozen=True)
class Aggregated:
    """`size` new samples on each step, added to all the earlier samples."""

    size: int


@dataclass(frozen=True)
class Polynomial:
    """N_g = ⌈t^g⌉ and N_h = ⌈t^h⌉. The convergence theorem needs g > 2 and h > 1."""

    g: float
    h: float


@dataclass(frozen=True, kw_only=True)
class Adaptive:
    """The rule of Ye, Cui and Wang (2025), with the constants of `dca_core::Adaptive`."""

    c_g: float = 1.0
    c_h: float = 1.0
    alpha_g: float = 0.45
    alpha_h: float = 0.95
    rho_g: float = 0.0
    rho_h: float = 0.0
    cap_g: float = 2.3
    cap_h: float = 1.1
    first: int = 10


Rule: TypeAlias = Fixed | Aggregated | Polynomial | Adaptive


def _describe_rule(rule: Rule | None) -> tuple[str, dict[str, float]] | None:
    if rule is None:
        return None
    if not isinstance(rule, Rule):
        raise TypeError("sampling must be a rule from ospdca.sampling, such as Fixed(100)")
    return type(rule).__name__, asdict(rule)
