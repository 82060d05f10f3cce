# The core layer: the libraries that uv.lock pins.

build-CoreArm:
	$(MAKE) -C ../.. layer PROCESSOR=aarch64

build-CoreX86:
	$(MAKE) -C ../.. layer PROCESSOR=x86_64
