import ast
import doctest
import inspect

import pytest

from parity import api

FUNCTIONS = [name for name in api.__all__ if inspect.isfunction(getattr(api, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_public_function_has_an_example_that_fits_its_signature(name):
    function = getattr(api, name)
    source = "".join(example.source for example in doctest.DocTestParser().get_examples(function.__doc__))
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    own = [call for call in calls if ast.unparse(call.func) == f"api.{name}"]
    assert own
    for call in own:
        inspect.signature(function).bind(*call.args, **{keyword.arg: None for keyword in call.keywords})
