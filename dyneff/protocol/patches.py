"""The parts of a protocol that say where a patch goes and how it is made: sites and carriers."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from dyneff.core.record import Record, added
from dyneff.protocol.setup import Use
from dyneff.protocol.values import Count, Distinct, FilePath, Filled, FrameIndex, Name, NotFlag, Positive, SomeNames

Index = Annotated[int, Field(ge=-1_000_000, le=1_000_000), NotFlag]


class Site(Record):
    """Where the model is read and patched: leaves of its state, or a submodule's output."""

    leaves: SomeNames | None = Field(None, description="Dotted paths in the state that `step` returns.")
    module: Name | None = Field(
        None, description="The path of a submodule. Its output in the anchor's step is patched."
    )
    token: Index | None = Field(None, description="One position on the output's first axis that is not the units'.")
    axis: Index = Field(0, description="The output's axis of units.")
    call: FrameIndex | None = Field(
        None, description="Which call, from 0, if the module runs more than once in a step."
    )

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.leaves is None) == (self.module is None):
            raise ValueError("give either `leaves` or `module`")
        if self.leaves and (self.token is not None or self.axis or self.call is not None):
            raise ValueError("`token`, `axis` and `call` apply only to a `module`: remove them")
        return self


class Map(Record):
    """Ridge regression from the edit and the factual state to the basis coefficients."""

    ridge: Positive = Field(1e-4, description="The penalty. The intercept has none.")
    products: StrictBool = Field(False, description="Add the product of each group's edit slots as a feature.")


class Refinement(Record):
    """Gradient descent on a basis and its map, through the frozen model's rollout."""

    updates: Count = Field(200, description="Adam steps.")
    batch: Count = Field(128, description="Units of the fit split in each step.")
    learning_rate: Positive = Field(1e-2, description="At the start. It decays to zero.")


class Borrowed(Record):
    """The basis of another carrier."""

    of: Name = Field(description="That carrier. It must have `basis: svd`.")


class Directions(Record):
    """Directions that were found elsewhere, such as the features of a sparse autoencoder."""

    file: FilePath = Field(description="A `.npy` file with one on each row. `{checkpoint}` stands for the id.")

    def path(self, checkpoint: str) -> str:
        return self.file.replace("{checkpoint}", checkpoint)


class Carrier(Record):
    """A method, and the units that it is fitted on for each checkpoint."""

    fit: SomeNames = Field(description="One or more splits with the role `fit`.")
    basis: Literal["svd", "trained", "mean_difference", "probe"] | Borrowed | Directions = Field(
        "svd", description="A built-in method, another carrier's basis, or directions from a file."
    )
    method: Use | None = added(None, "Instead of `basis`: your own `dyneff.Method`.")
    ranked: StrictBool = added(True, "False if your own method has no rank.")
    map: Map | Literal["none"] = Field(
        default_factory=Map, description="The map. With `none`, row i of a file is added times slot i of the edit."
    )
    refine: Refinement = Field(default_factory=Refinement, description="Used by `basis: trained`.")
    at: Annotated[tuple[FrameIndex, ...], Filled, Distinct] = added(
        (0,), "The steps at which your own method acts. 0 is the anchor."
    )

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if self.method and (self.basis != "svd" or self.map != Map() or self.refine != Refinement()):
            raise ValueError("`basis`, `map` and `refine` do not apply to your own `method`: give it arguments")
        if not self.method and (not self.ranked or self.at != (0,)):
            raise ValueError("`ranked` and `at` apply only to your own `method`: remove them")
        if self.map == "none" and not isinstance(self.basis, Directions):
            raise ValueError("`map: none` applies only to `basis: {file: …}`: remove it")
        return self

    @property
    def has_rank(self) -> bool:
        return self.ranked and self.basis not in ("mean_difference", "probe") and self.map != "none"

    @property
    def needs_rank(self) -> bool:
        """Without one, a file gives all its rows, and your own method decides."""
        return self.has_rank and not self.method and not isinstance(self.basis, Directions)

    @property
    def needs_differences(self) -> bool:
        return not self.method and self.basis != "probe" and self.map != "none"
