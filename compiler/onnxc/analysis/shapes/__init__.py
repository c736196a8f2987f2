"""The rules that give each op its result types and shapes, one file a family, and what they share."""
