ONNXC ?= onnxc
OUTPUTS := out/encoder.onnx out/head.onnx

all: $(OUTPUTS)

out/%.onnx: %.onnxtxt | out
	$(ONNXC) opt $< -o $@ --pipeline=npu --depfile $@.d --quiet

out:
	mkdir $@

-include $(OUTPUTS:=.d)
