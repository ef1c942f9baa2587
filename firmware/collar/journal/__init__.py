# The collar's own record of each minute, and the sleep rule.
