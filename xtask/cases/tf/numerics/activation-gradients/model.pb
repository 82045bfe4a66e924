
7
xPlaceholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
9
x_1Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
#
EluGradEluGradxx_1*
T0
#
InvGradInvGradxx_1*
T0
?
LeakyReluGradLeakyReluGradxx_1*
T0*
alpha%ÍÌL>
1
ReciprocalGradReciprocalGradxx_1*
T0
'
	Relu6Grad	Relu6Gradxx_1*
T0
%
ReluGradReluGradxx_1*
T0
'
	RsqrtGrad	RsqrtGradxx_1*
T0
%
SeluGradSeluGradxx_1*
T0
+
SigmoidGradSigmoidGradxx_1*
T0
-
SoftplusGradSoftplusGradxx_1*
T0
-
SoftsignGradSoftsignGradxx_1*
T0
%
SqrtGradSqrtGradxx_1*
T0"ª