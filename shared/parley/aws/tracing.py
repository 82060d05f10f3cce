"""X-Ray subsegments for the workers' AWS calls. The SDK is slow to import, so no function that users wait on has it."""

from aws_lambda_powertools import Tracer

from parley.aws.workers import Handler


def traced(handler: Handler) -> Handler:
    tracer = Tracer(patch_modules=["botocore"])
    wrapped: Handler = tracer.capture_lambda_handler(handler, capture_response=False, capture_error=False)
    return wrapped
