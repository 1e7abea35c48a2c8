"""xgrammar's published wheel should work on this tvm-ffi."""

import pytest
import xgrammar

VOCABULARY = ["<end>", "v", "1", "2", "x"]


def allowed(matcher):
    mask = xgrammar.allocate_token_bitmask(1, len(VOCABULARY))
    matcher.fill_next_token_bitmask(mask)
    return [token for bit, token in enumerate(VOCABULARY) if int(mask[0, 0]) >> bit & 1]


def test_a_grammar_masks_and_accepts_tokens():
    tokenizer = xgrammar.TokenizerInfo(VOCABULARY, stop_token_ids=[0])
    compiler = xgrammar.GrammarCompiler(tokenizer, max_threads=1)
    matcher = xgrammar.GrammarMatcher(compiler.compile_regex("v[0-9]+"))
    assert allowed(matcher) == ["v"]
    assert not matcher.accept_token(VOCABULARY.index("x"))
    assert matcher.accept_string("v1")
    assert allowed(matcher) == ["<end>", "1", "2"]


def test_an_error_reaches_python():
    with pytest.raises(RuntimeError, match="undefined_rule"):
        xgrammar.Grammar.from_ebnf("root ::= undefined_rule")
