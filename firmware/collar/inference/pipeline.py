# From a second of FIFO bytes to a label: front end, features, model, smoothing.
#
# A model names its feature set, a module of this package with VERSION and a class
# Features(motion, standing, rest_jerk) that has `values`, `restart()` and `step(second)`.
# It scores them with score(values, TABLE, scores): its own function, or that of the module named
# by KERNEL. Scores are in proportion to the labels' probabilities and total under 2^18; all zero
# means "like nothing in training". After them come SCRATCH words for the kernel's own use.
# Values and scores are never negative.

from array import array

import micropython
from micropython import const

from collar.features.motion import Motion
from collar.pointers import ptr8, ptr32

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

UNKNOWN = "unknown"
# The sets of features and the kernels, by the names that models give them.
MODULES = {
    "jerk": "collar.features.jerk",
    "body": "collar.features.body",
    "kumpulainen": "collar.features.published.kumpulainen",
    "quaternion": "collar.features.published.quaternion",
    "forest": "collar.inference.forest",
    "quadratic": "collar.inference.quadratic",
}
_ONE = const(4096)


@micropython.viper
def decide(scores: ptr32, belief: ptr32, count: int, smoothing: int) -> int:
    """Blend the scores into the belief, of which `smoothing` 256ths stay.

    Returns the best label's index times 128, plus its confidence in percent.
    """
    total = 0
    i = 0
    while i < count:
        total += scores[i]
        i += 1
    if total == 0:
        return 0
    best = 0
    believed = 0
    i = 0
    while i < count:
        share = scores[i] * _ONE // total
        belief[i] = (belief[i] * smoothing + share * (256 - smoothing)) >> 8
        believed += belief[i]
        if belief[i] > belief[best]:
            best = i
        i += 1
    return (best << 7) + (belief[best] * 100 + (believed >> 1)) // believed


def _module(name: str) -> "Any":
    """Import a set of features or a kernel when a model first needs it.

    An ESP32 has little room for machine code, and never frees it.
    """
    if name not in MODULES:
        raise ValueError("the model needs `%s`, which this firmware lacks" % name)
    return __import__(MODULES[name], None, None, ("_",))


def standing_for(assumed: "Any", measured: "Any") -> "Any":
    """Features that subtract the standing posture must get what they got in training.

    Such a model assumes zeros if it was trained uncalibrated, and then ignores a calibration.
    Otherwise it assumes its training dogs' mean posture, until the collar is calibrated.
    """
    return assumed if assumed and (measured is None or not any(assumed)) else measured


class Labeller:
    """Turns one window's `scores` after another into `label` and `confidence` (0 to 100)."""

    def __init__(self, model: "Any") -> None:
        self.scores = array("i", [0] * (len(model.LABELS) + model.SCRATCH))
        self._model = model
        self.score = (_module(model.KERNEL) if model.KERNEL else model).score
        self._belief = array("i", [0] * len(model.LABELS))
        self.forget()

    def forget(self) -> None:
        self.label = UNKNOWN
        self.confidence = 0
        self._smoothing = 0

    def judge(self) -> None:
        model = self._model
        decision = decide(self.scores, self._belief, len(model.LABELS), self._smoothing)
        if not decision:
            self.forget()
            return
        self._smoothing = model.SMOOTHING
        self.confidence = decision & 127
        sure = self.confidence >= model.MIN_CONFIDENCE
        self.label = model.LABELS[decision >> 7] if sure else UNKNOWN


class Pipeline(Labeller):
    """Allocates nothing once made. `standing` is the mean (ax, ay, az) of standing, in counts."""

    def __init__(
        self, model: "Any", standing: "tuple[int, int, int] | None" = None, rest_jerk: int = 205
    ) -> None:
        feature_set = _module(model.FEATURES)
        if feature_set.VERSION != model.FEATURES_VERSION:
            raise ValueError(
                "the model was made for version %d of the `%s` features, and this firmware has %d"
                % (model.FEATURES_VERSION, model.FEATURES, feature_set.VERSION)
            )
        super().__init__(model)
        self.motion = Motion()
        standing = standing_for(getattr(model, "ASSUMED_STANDING", None), standing)
        self.features = feature_set.Features(self.motion, standing, rest_jerk)
        self._started = False

    def restart(self) -> None:
        """Call after a gap: no window spans one."""
        self.motion.restart()
        self.features.restart()
        self.forget()
        self._started = False

    def step(self, second: ptr8) -> bool:
        """True when a window ended, and `label` and `confidence` are new."""
        motion = self.motion
        was_frozen = motion.frozen
        motion.step(second)
        self.features.step(second)
        if not self._started:
            self._started = True
            return False
        if motion.frozen or was_frozen:
            self.forget()
        else:
            self.score(self.features.values, self._model.TABLE, self.scores)
            self.judge()
        return True
