"""What requests and answers hold, and the limits on them."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictFloat,
    StrictInt,
    StrictStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

MOST_K = 1000
MOST_BASKET = 1000
MOST_FILTER = 50_000
MOST_CANDIDATES = 10_000
MOST_AUDIENCE = 10_000
MOST_CONDITIONS = 20
MOST_PARAMETERS = 20
MOST_BODY_BYTES = 1 << 20

Id = StrictStr | StrictInt | Annotated[StrictFloat, Field(allow_inf_nan=False)]
Ids = Annotated[list[Id], Field(fail_fast=True)]  # describing every bad entry would stall the server
Fallback = Annotated[Literal["popular", "trending"], Field(description="What a stranger gets.")]
Conditions = Annotated[list[Annotated[str, Field(max_length=5000)]], Field(fail_fast=True)]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt filter must not pass for no filter

    @model_validator(mode="before")
    @classmethod
    def _check_sizes(cls, given: Any) -> Any:
        """Before any entry is looked at."""
        given_values = given if isinstance(given, dict) else {}
        if len(given_values) > MOST_PARAMETERS:
            raise ValueError(f"A request has at most {MOST_PARAMETERS} parameters")
        limits = {"allow": MOST_FILTER, "deny": MOST_FILTER, "basket": MOST_BASKET, "items": MOST_CANDIDATES}
        for name, most in (limits | {"where": MOST_CONDITIONS, "max_per": MOST_CONDITIONS}).items():
            if isinstance(entries := given_values.get(name), list | dict) and len(entries) > most:
                raise ValueError(f"`{name}` takes at most {most} entries")
        return given


class ListOptions(Options):
    k: int = Field(10, ge=1, le=MOST_K, description="The length of the list.")
    allow: Ids | None = Field(
        None, max_length=MOST_FILTER, description="The only items that the list may hold."
    )
    deny: Ids | None = Field(None, max_length=MOST_FILTER, description="Items that it may not hold.")
    where: Conditions = Field([], description="Conditions on the catalogue, such as price<10.")
    max_per: Conditions = Field([], description='Caps such as brand=2. JSON may have {"brand": 2}.')
    variety: float = Field(0, ge=0, le=1, description="How strongly to avoid near-duplicates.")

    @field_validator("where", "max_per", mode="before")
    @classmethod
    def _as_list(cls, given: Any, info: ValidationInfo) -> Any:
        """JSON may give them as Python does."""
        if isinstance(given, dict) and info.field_name == "max_per":
            return [f"{column}={most}" for column, most in given.items()]
        return [given] if isinstance(given, str) else [] if given is None else given


class SimilarOptions(ListOptions):
    together: bool = Field(
        False, description="Whether to list what is taken with it, and not what is like it."
    )


class UserOptions(ListOptions):
    include_seen: bool = Field(False, description="Whether it may hold items that the user has had.")
    only_seen: bool = Field(False, description="Whether it holds only those.")
    fallback: Fallback = "popular"


class Visitor(Options):
    user_id: Id | None = Field(None, description="Leave it out for a guest.")
    basket: Ids = Field([], max_length=MOST_BASKET, description="Items that were just taken, oldest first.")


class Question(UserOptions, Visitor):
    pass


class Candidates(Visitor):
    items: Ids = Field(max_length=MOST_CANDIDATES, description="The items to put in order.")
    fallback: Fallback = "popular"


class AudienceOptions(Options):
    k: int = Field(500, ge=1, le=MOST_AUDIENCE, description="The number of users.")
    include_seen: bool = Field(False, description="Whether to list users who have had the item.")


class Item(BaseModel):
    item_id: Id
    score: float | None = Field(description="Null only from /rank, for an item that cannot be listed.")
    rank: int
    item_name: str | None = Field(None, description="Present where the model has names.")
    seen: bool | None = Field(None, description="Present where the list may hold seen items.")


class Recommendations(BaseModel):
    user_id: Id | None
    fallback: bool = Field(description="Whether nothing was known of the user or the basket.")
    unknown_items: list[Id] = Field(description="Those of the basket that the model lacks.")
    items: list[Item]


class Similar(BaseModel):
    target_item_id: Id
    items: list[Item]


class Member(BaseModel):
    user_id: Id
    score: float
    rank: int


class Audience(BaseModel):
    item_id: Id
    users: list[Member]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: int = Field(description="1 at the start, and one more each time new files were taken up.")
    stale: bool = Field(description="Whether the newest files were refused, so that older ones are served.")


class Refusal(BaseModel):
    detail: str
