"""Pictures, pages and tables about the tips of a phylogeny: audits and validations."""
