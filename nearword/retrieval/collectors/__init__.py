"""From the scores of passages to the best documents."""
