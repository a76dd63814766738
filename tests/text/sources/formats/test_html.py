"""The HTML reader, against the tree that lexbor builds by the HTML Standard."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

PIECES = [
    *("word", " ", "\n", "a < b", "&amp;", "&eacute", "&#x4e2d;", "&nosuch;", "é", "<3", ">"),
    *("<b>", "</b>", "<span title='a>b'>", '<a href=x?y="z>', "</span>", "<br>", "<BR/>", "<hr>"),
    *("<div>", "<p class = \"<p>\">", "<li>", "<pre>", "<h2>", "<img alt=\"it's\"/>", "</>"),
    *("<!-- <p>no -->", "<!-->", "<!--", "-->", "<?php no ?>", "<!doctype html>", "<i", '<i a="'),
    *("<script>if (a<b) '</div>'</script >", "<STYLE>p {}</style>", "<style>", "</style>"),
    *("<script><!-- write('<script>no</script>') --></script>", "<script><!-- no </script>"),
    *("<template><p>no<template></template>no</template>", "<textarea><b>&lt;</textarea>"),
    "<script><!-- <script></script> no <script></script> no </script>",
    *("<iframe>no</iframe>", "<title>a &amp; <b></title>", "<scripted>"),
]  # fmt: skip


def shown(page):
    tree = LexborHTMLParser(page)
    tree.strip_tags(["script", "style", "template", "title", "iframe"], recursive=True)
    for block in tree.css("br, hr, div, p, li, pre, h2, textarea"):
        block.insert_before("\n")
        block.insert_after("\n")
    return "\n".join(filter(None, (" ".join(line.split()) for line in tree.text().split("\n"))))


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_the_text_is_that_of_a_browsers_tree(read, page):
    assert read("a.html", "<body>" + page)[0].text == shown("<body>" + page)


@pytest.mark.parametrize(
    ("page", "title"),
    [
        ("<title> </title><h2>No</h2><h1>The <i>one</i></h1>text<h1>No</h1>", "The one"),
        ("<svg><title>Icon</title></svg><h1>Open", "Open"),
        ("<svg/><script src='a'/><title>A &lt; B</title><h1>No</h1>", "A < B"),
        ("&#" + "1" * 5000 + "; text", "a"),
    ],
    ids=range(4),
)
def test_the_title_is_the_pages_or_its_first_heading(read, page, title):
    assert read("a.html", page)[0].title == title


def test_unclosed_tags_keep_their_text(read):
    assert read("a.html", "<div>word" * 80_000)[0].text.split("\n") == ["word"] * 80_000
