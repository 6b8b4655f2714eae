from ringfence.cli.process import skip_unused_imports as skip_unused_imports
