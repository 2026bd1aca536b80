# Amounts are typed with a point, and the pages' charts and fields take no other.
DECIMAL_SEPARATOR = "."
THOUSAND_SEPARATOR = ","
