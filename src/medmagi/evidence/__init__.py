"""Where evidence comes from. A new source is one module and one `medmagi.sources` entry point."""
