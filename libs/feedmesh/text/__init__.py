"""Text processing: entity extraction, HTML rendering, language detection and tokenisation."""
