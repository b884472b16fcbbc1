"""Which rows each split trains on: purging, the splitters, and audits of anyone's splits."""
