"""What clients send and receive. The bounds here reach the OpenAPI and MCP descriptions."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

MOST_CHARACTERS = 1000
MOST_HITS = 100

Text = Annotated[str, Field(max_length=MOST_CHARACTERS, description="Plain words.")]
Id = Annotated[str, Field(max_length=4096, description="A document's id.")]
Count = Annotated[int, Field(ge=1, le=MOST_HITS, description="The most results to return.")]
Conditions = Annotated[
    list[Annotated[str, Field(max_length=200)]],
    Field(max_length=16, description="Filters such as tag=a,b or year>=2020 or day=A..B."),
]
Meaning = Annotated[
    float | None,
    Field(ge=0, le=1, description="From 0, for the exact words, to 1, for their meaning alone."),
]


class Parameters(BaseModel, extra="forbid"):
    """Unknown ones are refused: a misspelt filter must be an error, never no filter."""


class Lookup(Parameters):
    """A request about one document."""

    id: Id


class Words(Parameters):
    """A request about some words."""

    q: Text


class Related(Words):
    """A search for words like some."""

    k: Count = 10


class _Ranking(Parameters):
    k: Count = 10
    where: Conditions = []
    ranker: str = Field(
        default="default", max_length=500, description="Such as 0.6*bm25 + 0.4*cosine."
    )
    meaning: Meaning = None


class Search(_Ranking):
    """A search by words."""

    q: Text
    syntax: bool = Field(
        default=False, description='Read +must -not "a phrase" prefix* field:value.'
    )
    explain: bool = Field(
        default=False, description="Add each ranker's and term's share of the score."
    )


class Similar(_Ranking):
    """A search for documents like one."""

    id: Id


class Change(Parameters):
    """One commit. The deletions come first."""

    add: list[dict[str, Any]] = Field(default=[], description="Records; the same id replaces.")
    delete: list[Id] = []


class Mark(BaseModel):
    """A stretch of a snippet, in code points, with a query word or a `related` one."""

    start: int
    end: int
    related: bool


class Share(BaseModel):
    """A part of a score."""

    ranker: str
    term: str | None
    value: float


class Hit(BaseModel):
    """A document that was found. Every string is plain text, never HTML."""

    rank: int
    id: str
    score: float
    title: str
    snippet: str
    marks: list[Mark]
    matched: bool = Field(description="Whether it has any of the query's own words.")
    page: int | None
    line: int | None
    fields: dict[str, Any]
    explanation: list[Share] | None = None


class Results(BaseModel):
    """The hits, the best first."""

    hits: list[Hit]
    ranker: str = Field(description="The ranker that ran, spelt out.")
    unknown_words: list[str] = []
    only_stop_words: bool = False


class Document(BaseModel):
    """A stored document, without the path that it was read from."""

    id: str
    title: str
    text: str
    fields: dict[str, Any]


class Word(BaseModel):
    """A word, and its cosine with those asked about."""

    word: str
    similarity: float


class Suggestion(BaseModel):
    """The query with its unknown words corrected, if any can be."""

    suggestion: str | None


class Info(BaseModel):
    """What the index offers."""

    documents: int
    fields: list[str]
    rankers: list[str]
    default_ranker: str
    meaning: float | None = Field(description="The default ranker's; null with no vectors.")


class Health(BaseModel):
    """It is `stale` while the latest commit cannot be read, and an earlier one answers."""

    status: Literal["ok", "stale"]


class Changed(BaseModel):
    """What a commit did, in documents."""

    added: int
    replaced: int
    removed: int


class Problem(BaseModel):
    """Why a request failed."""

    detail: str
