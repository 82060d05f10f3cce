# The browser layer: Playwright, with no browser of its own.

build-BrowserArm:
	$(MAKE) -C ../.. browser-layer PROCESSOR=aarch64

build-BrowserX86:
	$(MAKE) -C ../.. browser-layer PROCESSOR=x86_64
