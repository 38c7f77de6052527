"""The logic of every compiled opponent, written once.

These modules are never run. `compiling.subset` reads their source into the intermediate form, so they keep
to the small part of Python that it knows. Their docstrings appear in the compiled file.
"""
