"""What requests and answers hold, and the limits on them."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictInt, StrictStr

MOST_K = 1000
MOST_BASKET = 1000
MOST_BODY_BYTES = 1 << 20

Id = StrictStr | StrictInt | Annotated[StrictFloat, Field(allow_inf_nan=False)]


class ListOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt filter must not pass for no filter

    k: int = Field(10, ge=1, le=MOST_K, description="The length of the list.")
    allow: list[Id] | None = Field(None, description="The only items that the list may hold.")
    deny: list[Id] | None = Field(None, description="Items that it may not hold.")


class UserOptions(ListOptions):
    include_seen: bool = Field(False, description="Whether it may hold items that the user has had.")
    fallback: Literal["popular", "trending"] = Field("popular", description="What a stranger gets.")


class Question(UserOptions):
    user_id: Id | None = Field(None, description="Leave it out for a guest.")
    basket: list[Id] = Field([], max_length=MOST_BASKET, description="Items that were just taken.")


class Item(BaseModel):
    item_id: Id
    score: float
    rank: int
    item_name: str | None = Field(None, description="Present where the model has names.")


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
