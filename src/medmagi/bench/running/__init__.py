"""Runs exams: the part of `bench` that calls models."""
