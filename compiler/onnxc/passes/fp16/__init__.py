"""What fix-fp16 and convert-fp16 are made of."""
