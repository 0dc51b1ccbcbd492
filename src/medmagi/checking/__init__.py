"""Checking each sentence against the text that it cites. Rules object; seats certify."""
