"""What every room may use: settings, limits, language, prompts, the network, and stopping."""
