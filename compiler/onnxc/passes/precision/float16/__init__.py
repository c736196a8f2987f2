"""Float16 and bfloat16: convert-fp16, fix-fp16 and convert-fp32."""
