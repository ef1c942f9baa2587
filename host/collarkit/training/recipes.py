"""Every recipe, by name."""

from collarkit.errors import CollarError
from collarkit.export.model import Model
from collarkit.training.augmentation import varied_copies
from collarkit.training.forest import fit_forest, fit_tree, plain_examples
from collarkit.training.options import TrainOptions
from collarkit.training.published.classifiers import on_all_features
from collarkit.training.published.estimators import Method
from collarkit.training.published.recipes import GAUSSIAN, PUBLISHED
from collarkit.training.recipe import Classifier, Recipe

# At 176 a clear change of behaviour still shows in the second window.
_SMOOTHINGS = (0, 128, 160, 176)


def _on_body_features(classifiers: dict[str, Classifier]) -> Recipe:
    return Recipe(
        "body", classifiers, augment=varied_copies, smoothings=_SMOOTHINGS, says_unknown=True
    )


def _plain(method: Method) -> Classifier:
    kind, fit = on_all_features(method)
    return Classifier(kind, lambda given, options: fit(plain_examples(given, options), options))


_TREE = {"tree": Classifier("tree", fit_tree)}
_OTHERS = _TREE | {name: _plain(method) for name, method in GAUSSIAN.items()}

RECIPES: dict[str, Recipe] = {
    "default": _on_body_features({"forest": Classifier("forest", fit_forest), **_OTHERS}),
    "tree": _on_body_features(_TREE),
    **PUBLISHED,
}


def choose(options: TrainOptions) -> tuple[Recipe, str]:
    """The recipe that the options name, and the name of its classifier."""
    if options.recipe not in RECIPES:
        raise CollarError(f"there is no recipe {options.recipe}; choose {', '.join(RECIPES)}")
    recipe = RECIPES[options.recipe]
    classifier = options.classifier or next(iter(recipe.classifiers))
    if classifier not in recipe.classifiers:
        raise CollarError(
            f"the recipe {options.recipe} has no classifier {classifier}; "
            f"choose {', '.join(recipe.classifiers)}"
        )
    return recipe, classifier


def recipe_of(model: Model) -> Recipe:
    """The recipe whose rules for labels and calibration apply to the model."""
    return RECIPES.get(str(model.provenance.get("recipe")), RECIPES["default"])
