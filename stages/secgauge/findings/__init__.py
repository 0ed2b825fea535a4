"""Reading what tools report: SARIF, and the names of weaknesses, advisories and packages."""
