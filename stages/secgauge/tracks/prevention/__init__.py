"""Does security guidance make a model write safer code?"""
