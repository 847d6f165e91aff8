"""What requests and answers hold, and the limits on them."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictFloat,
    StrictInt,
    StrictStr,
    model_validator,
)

MOST_K = 1000
MOST_BASKET = 1000
MOST_FILTER = 50_000
MOST_PARAMETERS = 20
MOST_BODY_BYTES = 1 << 20

Id = StrictStr | StrictInt | Annotated[StrictFloat, Field(allow_inf_nan=False)]
Ids = Annotated[list[Id], Field(fail_fast=True)]  # describing every bad entry would stall the server


class ListOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt filter must not pass for no filter

    k: int = Field(10, ge=1, le=MOST_K, description="The length of the list.")
    allow: Ids | None = Field(
        None, max_length=MOST_FILTER, description="The only items that the list may hold."
    )
    deny: Ids | None = Field(None, max_length=MOST_FILTER, description="Items that it may not hold.")

    @model_validator(mode="before")
    @classmethod
    def _check_sizes(cls, given: Any) -> Any:
        """Before any entry is looked at."""
        given_values = given if isinstance(given, dict) else {}
        if len(given_values) > MOST_PARAMETERS:
            raise ValueError(f"A request has at most {MOST_PARAMETERS} parameters")
        for name, most in (("allow", MOST_FILTER), ("deny", MOST_FILTER), ("basket", MOST_BASKET)):
            if isinstance(ids := given_values.get(name), list) and len(ids) > most:
                raise ValueError(f"`{name}` takes at most {most} ids")
        return given


class SimilarOptions(ListOptions):
    together: bool = Field(
        False, description="Whether to list what is taken with it, and not what is like it."
    )


class UserOptions(ListOptions):
    include_seen: bool = Field(False, description="Whether it may hold items that the user has had.")
    only_seen: bool = Field(False, description="Whether it holds only those.")
    fallback: Literal["popular", "trending"] = Field("popular", description="What a stranger gets.")


class Question(UserOptions):
    user_id: Id | None = Field(None, description="Leave it out for a guest.")
    basket: Ids = Field([], max_length=MOST_BASKET, description="Items that were just taken, oldest first.")


class Item(BaseModel):
    item_id: Id
    score: float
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


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: int = Field(description="1 at the start, and one more each time new files were taken up.")
    stale: bool = Field(description="Whether the newest files were refused, so that older ones are served.")


class Refusal(BaseModel):
    detail: str
