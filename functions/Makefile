# Every function ships the same files: the entry points, and the parley package with its web page.

build-%:
	$(MAKE) -C .. function
