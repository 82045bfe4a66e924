
C
xPlaceholder*
dtype0*$
shape:ÿÿÿÿÿÿÿÿÿ	
A
x_1Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
d

Dilation2D
Dilation2Dxx_1*
T0*
paddingSAME*
rates
*
strides

A
x_2Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
g
Dilation2D_1
Dilation2Dxx_2*
T0*
paddingVALID*
rates
*
strides
"ª