"""One module for each framework, imported inside that framework's environment.

Each has `Subject(url, model, tool)`, with `async run()` and `stream()`, which yields text. Settings
are the defaults, except that step limits are lifted and nothing is debounced or phoned home.
"""

TASK = "Add the numbers."
STEPS = 100_000
