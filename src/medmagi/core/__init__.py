"""What every package may use: settings, limits, messages, prompts, HTTP and the stop switch."""
