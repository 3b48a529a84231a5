"""What the sweep covers. Nothing here needs PyTorch."""

from typing import Any

# Names in torchvision, or else in timm.
IMAGE_NETWORKS = [
    "swin_t", "densenet121", "mobilevit_xxs", "efficientformer_l1", "levit_128s", "edgenext_xx_small", "pvt_v2_b0",
    "deeplabv3_mobilenet_v3_large", "lraspp_mobilenet_v3_large", "efficientnet_b0", "ghostnet_100", "convnext_atto",
    "convnextv2_atto", "googlenet", "mobilenet_v3_small", "shufflenet_v2_x1_0", "regnet_y_400mf", "resnext50_32x4d",
    "resnet18", "resnest14d", "mnasnet1_0", "squeezenet1_1", "repvgg_a0", "poolformer_s12", "mixer_s32_224",
    "vit_tiny_patch16_224",
]  # fmt: skip

SMALL = {"hidden_size": 256, "num_hidden_layers": 4, "num_attention_heads": 4, "intermediate_size": 1024}
VOCABULARY = {"vocab_size": 4096}
EAGER = {"attn_implementation": "eager"}  # for a model whose fused attention PyTorch cannot export
WHISPER_TOKENS = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"], 1)
# Model types of transformers: the kind of input, and what differs from the default configuration.
TRANSFORMERS: dict[str, tuple[str, dict[str, Any]]] = {
    "bert": ("text", SMALL | VOCABULARY),
    "deberta-v2": ("text", SMALL | VOCABULARY | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}),
    "gpt2": ("text", {"n_embd": 256, "n_layer": 4, "n_head": 4}),
    "llama": ("text", SMALL | VOCABULARY | {"num_key_value_heads": 2}),
    "t5": ("translation", VOCABULARY | {"d_model": 256, "d_ff": 1024, "num_layers": 2, "num_heads": 4} | EAGER),
    "whisper": ("transcription", VOCABULARY | WHISPER_TOKENS | {"encoder_layers": 2, "decoder_layers": 2}),
    "wav2vec2": ("waveform", SMALL),
    "segformer": ("image", {}),
}

# Repositories on the Hugging Face Hub. The last has an ONNX file of its own.
TRAINED = {
    "trained-resnet-50": "timm/resnet50.a1_in1k",
    "trained-vit-b16": "google/vit-base-patch16-224",
    "trained-minilm": "Xenova/all-MiniLM-L6-v2",
}
