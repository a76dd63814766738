"""Retrieval for a question-answering prompt, which any language model can take.

python examples/question_prompt.py FOLDER "your question"
"""

import sys

from nearword import Hit, Index

SOURCE_CHARACTERS = 2000


def source(hit: Hit) -> str:
    """A numbered passage, with what a reader needs to look it up."""
    place = f", page {hit.page}" if hit.page else f", line {hit.line}" if hit.line else ""
    text = hit.passage if len(hit.passage) <= SOURCE_CHARACTERS else hit.snippet
    return f"[{hit.rank}] {hit.id}{place}\n{text.strip()}"


def prompt(index: Index, question: str) -> str:
    sources = "\n\n".join(map(source, index.search(question, k=4)))
    return (
        "Answer from the sources alone, and cite them by number. "
        "If they do not hold the answer, say so.\n\n"
        f"{sources or '(no sources were found)'}\n\nQuestion: {question}"
    )


if __name__ == "__main__":
    folder, question = sys.argv[1:] if len(sys.argv) == 3 else sys.exit(__doc__)
    print(prompt(Index.build(folder), question))
