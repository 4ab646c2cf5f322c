"""Records PyTorch's memory history, unnoticed by the program. docs/recording.md has the format.

recorder.py records between a start and a stop. process.py does so for `vramsim record`.
"""
