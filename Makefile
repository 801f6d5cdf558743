.PHONY: dist
dist:
	packaging/dist
