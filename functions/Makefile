# A function is only its entry point. The code is in the layer.

build-%:
	$(MAKE) -C .. function
