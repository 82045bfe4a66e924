
G
xPlaceholder*
dtype0*(
shape:ÿÿÿÿÿÿÿÿÿ
v
ExtractVolumePatchesExtractVolumePatchesx*
T0*
ksizes	
*
paddingSAME*
strides	

y
ExtractVolumePatches_1ExtractVolumePatchesx*
T0*
ksizes	
*
paddingVALID*
strides	
"ª