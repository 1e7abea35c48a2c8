# xgrammar's wheel should compile a grammar, and mask and accept tokens, on this tvm-ffi.
import xgrammar

VOCABULARY = ["<end>", "v", "1", "2", "x"]
tokenizer = xgrammar.TokenizerInfo(VOCABULARY, stop_token_ids=[0])
compiler = xgrammar.GrammarCompiler(tokenizer, max_threads=1)
matcher = xgrammar.GrammarMatcher(compiler.compile_regex("v[0-9]+"))


def allowed():
    mask = xgrammar.allocate_token_bitmask(1, len(VOCABULARY))
    matcher.fill_next_token_bitmask(mask)
    return [token for bit, token in enumerate(VOCABULARY) if int(mask[0, 0]) >> bit & 1]


assert allowed() == ["v"], allowed()
assert not matcher.accept_token(VOCABULARY.index("x"))
assert matcher.accept_string("v1")
assert allowed() == ["<end>", "1", "2"], allowed()

try:
    xgrammar.Grammar.from_ebnf("root ::= undefined_rule")
except RuntimeError as error:
    assert "undefined_rule" in str(error), error
else:
    raise AssertionError("a grammar with an undefined rule was accepted")
