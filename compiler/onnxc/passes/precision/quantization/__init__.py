"""--precision=int8 and int4. docs/quantization.md gives the method."""
