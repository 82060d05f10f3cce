"""A small real model, for people who have no provider yet."""

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
NAME = REPOSITORY.partition("/")[2]
CONTEXT_LENGTH = 4096
