"""Agents. They know their policy only as the object that started them."""
